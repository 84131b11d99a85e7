"""Real clusters under random faults, and under 500 jobs. docs/guarantees.md describes both."""
