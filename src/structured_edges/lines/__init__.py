"""From a soft edge map to lines: find every ridge, select those that are lines, then measure them."""
