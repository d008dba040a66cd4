"""A run with --weights alone, in real Nextflow."""

import numpy as np
from numpy.testing import assert_allclose

from preparing import write_genotypes, write_table
from running import run_pipeline


def test_a_glob_of_scores_over_a_glob_of_genotypes(tmp_path):
    people = [f"0 {number:03}" for number in range(50)]
    calls = np.random.default_rng(0).integers(0, 3, (3, 50))
    for chrom, row in enumerate(calls, 1):
        write_genotypes(tmp_path / f"chr{chrom}.bed", people, [f"{chrom} rs{chrom} 9 A G"], [row])
    write_table(
        tmp_path / "a.pgs.txt", rsID=["rs1", "rs9"], effect_allele="A", effect_weight=[1, 2]
    )
    write_table(tmp_path / "b c.pgs.txt.gz", rsID=["rs3"], effect_allele="G", effect_weight=0.5)
    proxies = write_table(
        tmp_path / "proxies.tsv", variant=["rs9"], proxy="rs3", allele="A", proxy_allele="A"
    )

    run = run_pipeline(
        tmp_path, genotypes=tmp_path / "chr*.bed", weights=tmp_path / "*.pgs.*", proxies=proxies
    )

    scores = run.table("scores.tsv")
    assert_allclose(scores["a"], calls[0] + 2 * calls[2], atol=1e-5)
    assert_allclose(scores["b c"], (2 - calls[2]) / 2, atol=1e-5)
    assert run.table("matching/a.tsv").proxy.tolist() == ["rs3"]
    assert "Scores from given weights" in (run.results / "report.html").read_text()
    assert len(list(tmp_path.glob("work/*/*/made/*.score_weights"))) == 2  # none for chromosome 2
