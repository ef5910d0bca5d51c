"""What the library tells its user: notes, and the wording of numbers, dates and lists."""
