"""Whether a run fits, and the settings that save memory."""
