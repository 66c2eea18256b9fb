"""Compiling, threads and safe writing: what every stage needs, and nothing about images."""
