from dataclasses import replace

from crosspgs.simulation.cohort import Design, simulate_cohort, write_cohort
from crosspgs.simulation.sumstats import summary_statistics, write_gwas
from running import refusal, run_pipeline

DESIGN = Design(people=1500, variants=2000, pcs=2, minority=0.3)


def test_an_overlap_stops_the_run_and_resume_keeps_the_finished_work(tmp_path):
    write_cohort(DESIGN, tmp_path / "cohort")
    cohort, dosages = simulate_cohort(DESIGN)
    gwas = summary_statistics(cohort.variants, dosages, cohort.phenotypes.Q1.to_numpy())
    (tmp_path / "studies/Q1's parts").mkdir(parents=True)
    for chrom, part in gwas.groupby("chromosome"):
        part.to_csv(tmp_path / f"studies/Q1's parts/chr {chrom}.csv.gz", index=False)
    outside, calls = simulate_cohort(replace(DESIGN, seed=2))
    minority = outside.people["minority"].to_numpy()
    values = outside.phenotypes.Q1.to_numpy()[minority]
    write_gwas(tmp_path / "studies/minority.tsv", outside.variants, calls[:, minority], values)
    sheet = tmp_path / "studies/my sheet.csv"
    files = {"genotypes": "cohort.bed", "pheno": "cohort.pheno.tsv", "covar": "cohort.covar.tsv"}
    options = files | {
        "sumstats": sheet,
        "folds": 2,
        "relatives": "ignore",
        "methods": "ct,full",
        "save_gwas": "false",
    }

    sheet.write_text("Trait;File;Overlap\nQ1;Q1's parts/chr*.csv.gz;\n")
    assert "Estimated overlap for Q1: about 1," in refusal(tmp_path, **options)
    assert not (tmp_path / "results/scores.tsv").exists()

    rows = "Q1;Q1's parts/chr*.csv.gz;none;group1\nQ1;minority.tsv;none;\n"
    sheet.write_text(f"Trait;File;Overlap;Ancestry\n{rows}")
    run = run_pipeline(tmp_path, "-resume", **options)
    cached = run.processes("CACHED")
    assert cached >= {"PREPARE", "SURVEY", "LD", "ANCESTRIES", "GWAS"}
    sources = {"Q1.external.ct", "Q1.meta.ct", "Q1.external_group2.ct", "Q1.meta_group2.full"}
    assert sources <= set(run.table("scores.tsv"))
    found = run.table("ancestries.tsv")["ancestry"] == "group2"
    assert (found == cohort.people["minority"]).mean() > 0.95
    assert "overrides the overlap test" in (run.results / "report.html").read_text()
    assert "chr 2.csv.gz" in (run.results / "provenance/run.json").read_text()
