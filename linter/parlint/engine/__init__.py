"""Running rules over recipes, and everything between a finding and its report."""
