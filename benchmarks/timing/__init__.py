"""The timing matrix: every public function and command, cold and warm, small and large, beside the usual choice."""
