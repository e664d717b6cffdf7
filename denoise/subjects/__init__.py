"""Images, signals and MNE objects behind one face, and the measurements that figures and pages show."""
