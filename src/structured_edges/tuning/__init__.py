"""The "auto" preset: settings from the annotation, by rule and by validation."""
