"""draw.io: the pages of a file, the cells on a page, and the chart that they show."""
