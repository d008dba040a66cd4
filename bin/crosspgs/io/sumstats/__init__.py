"""Published GWAS: the sheet that names them, their formats and their rows."""
