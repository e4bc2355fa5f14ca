"""What the reports show, made from the published tables alone, and its two forms: HTML pages and matplotlib."""
