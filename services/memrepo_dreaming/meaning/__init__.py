"""What entries say, judged by rules. Pure; where a rule is in doubt, its answer is the one that keeps the entry."""
