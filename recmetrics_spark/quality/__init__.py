"""The data checks. Each is a pure function from counts to findings: when to warn or refuse, and in what words."""
