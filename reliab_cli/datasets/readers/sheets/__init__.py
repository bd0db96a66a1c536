"""What CSV files, workbooks, Parquet files and DataFrames share on the way to a typed table."""
