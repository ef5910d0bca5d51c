"""The tests that every job shares. They stand on `scipy.special`, since importing `scipy.stats` takes a second."""
