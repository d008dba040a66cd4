"""Writes small VCF and BCF files."""

from cyvcf2 import VCF, Writer

HEADER = """\
##fileformat=VCFv4.2
##contig=<ID=chr1>
##contig=<ID=chrX>
##FILTER=<ID=LowQual,Description="">
##FILTER=<ID=GENOTYPED,Description="">
##INFO=<ID=R2,Number=A,Type=Float,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=DS,Number=A,Type=Float,Description="">
##FORMAT=<ID=HDS,Number=2,Type=Float,Description="">
##FORMAT=<ID=GP,Number=G,Type=Float,Description="">
"""
COLUMNS = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT"


def write_vcf(path, people, records, header=HEADER):
    """`records` are lines with spaces between their cells. The format goes by the suffix."""
    lines = [" ".join([COLUMNS, *people]), *records, ""]
    text = path.with_name(f"{path.name}.txt") if path.suffix != ".vcf" else path
    text.write_text(header + "\n".join(lines).replace(" ", "\t"))
    if text != path:
        reader = VCF(str(text))
        writer = Writer(str(path), reader, mode="wb" if path.suffix == ".bcf" else "wz")
        for record in reader:
            writer.write_record(record)
        writer.close()
    return path
