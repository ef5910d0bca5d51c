"""One table of cases, which drives the comparison with rivals and the asv suite."""
