"""Documents that are not read whole: a search for each question, or a reading of every section."""
