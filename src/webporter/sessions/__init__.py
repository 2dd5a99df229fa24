"""What each caller may do: provenance, budgets and domain lists."""
