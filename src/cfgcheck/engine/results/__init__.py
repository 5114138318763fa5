"""From the rules' findings to the results that reports print."""
