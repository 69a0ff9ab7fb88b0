"""Contact maps in files."""
