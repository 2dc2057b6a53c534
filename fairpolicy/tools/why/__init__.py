"""Why a gap is there: by the columns of a table, or by the features of a model."""
