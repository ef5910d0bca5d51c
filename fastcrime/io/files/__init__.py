"""From paths and bytes to tables of text and numbers, and files written whole."""
