"""Every genotype format in one run, in real Nextflow."""

import numpy as np
import pyarrow as pa

from genotype_files import write_bgen, write_pgen, write_sample
from preparing import write_genotypes, write_table
from running import run_pipeline
from vcf_files import write_vcf


def test_each_file_finds_its_own_lists(tmp_path):
    people, rng = (
        [f"0 {number:03} {1 + number % 2}" for number in range(50)],
        np.random.default_rng(0),
    )
    dosages = rng.integers(0, 511, (5, 50)) / 255
    dosages[2] = dosages[2].round()
    write_bgen(tmp_path / "chr 1.bgen", people, ["1 rs1 9 A G"], dosages[:1], sample=False)
    write_pgen(tmp_path / "chr 2.pgen", people[::-1], ["2 rs2 9 A G"], dosages[1:2, ::-1])
    with pa.CompressedOutputStream(tmp_path / "chr 2.pvar.zst", "zstd") as stream:
        stream.write((tmp_path / "chr 2.pvar").read_bytes())
    (tmp_path / "chr 2.pvar").unlink()
    write_genotypes(tmp_path / "chr 3.bed", people, ["3 rs3 9 A G"], dosages[2:3])
    write_bgen(tmp_path / "chr X.bgen", people[5:], ["X rs4 9 A G"], dosages[3:4, 5:], "zstd")
    record = "4 9 rs5 G A . . . DS " + " ".join(map(str, dosages[4]))
    write_vcf(tmp_path / "chr 2b.vcf", [person.split()[1] for person in people], [record])
    terms = {"rsID": ["rs1", "rs2", "rs3", "rs4", "rs5"], "effect_weight": [1, 2, 3, 4, 5]}

    run = run_pipeline(
        tmp_path,
        genotypes=tmp_path / "chr*.{bed,pgen,bgen,vcf}",
        sample=write_sample(tmp_path / "autosomes.sample", people),
        weights=write_table(tmp_path / "s.txt", **terms, effect_allele="A"),
        min_match=0.5,  # so that the five people who are not in the file of X get a score too
    )

    dosages[3, :5] = dosages[3, 5:].mean()
    np.testing.assert_allclose(run.table("scores.tsv").s, [1, 2, 3, 4, 5] @ dosages, atol=1e-3)
    assert len(list(tmp_path.glob("work/*/*/made/*.index_bgen"))) == 2
