"""A small reference genome with variants, and people's calls in each form of a genome."""

import numpy as np
import pandas as pd
import pysam

from preparing import write_genotypes

SPACING = 250
HEADER = """\
##fileformat=VCFv4.2
##FILTER=<ID=LowQual,Description="">
##FILTER=<ID=RefCall,Description="">
##INFO=<ID=END,Number=1,Type=Integer,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">
##FORMAT=<ID=GQ,Number=1,Type=Integer,Description="">
##FORMAT=<ID=MIN_DP,Number=1,Type=Integer,Description="">
##FORMAT=<ID=FT,Number=1,Type=String,Description="">
"""
GENOTYPES = {0: "0/0", 1: "0/1", 2: "1/1", -1: "./."}


class Species:
    """Every tenth variant adds or removes one unit of a repeat. Calls count ALT; -1 is missing."""

    def __init__(self, seed=0, variants=300, chromosomes=("1", "2")):
        rng = np.random.default_rng(seed)
        self.sequences = {}
        rows = []
        for chrom in chromosomes:
            count = variants // len(chromosomes)
            bases = rng.choice(list("ACGT"), SPACING * (count + 1))
            for number in range(count):
                pos = SPACING * (number + 1) - int(rng.integers(50))
                ref = str(bases[pos - 1])
                alt = str(rng.choice(sorted(set("ACGT") - {ref})))
                if number % 10 == 5:
                    unit = str(rng.choice(["T", "CA", "AGT"]))
                    repeat = "G" + unit * 4 + "G"
                    bases[pos - 1 : pos - 1 + len(repeat)] = list(repeat)
                    ref, alt = map(str, rng.permutation(["G", "G" + unit]))
                rows.append((chrom, pos, f"rs{len(rows) + 1}", ref, alt))
            self.sequences[chrom] = "".join(bases)
        self.variants = pd.DataFrame(rows, columns=["chrom", "pos", "id", "ref", "alt"])
        self.is_snp = (self.variants.ref.str.len() == self.variants.alt.str.len()).to_numpy()
        self.frequency = rng.uniform(0.1, 0.7, len(rows))
        self.weight = rng.normal(0, 0.05, len(rows)).round(4)

    def draw(self, people, seed, missing=0.0):
        rng = np.random.default_rng(seed)
        calls = rng.binomial(2, self.frequency[:, None], (len(self.frequency), people))
        return np.where(rng.random(calls.shape) < missing, -1, calls)

    def weights(self, on_ref=False):
        """A scoring file whose effect allele is ALT, but for the mask `on_ref`."""
        v = self.variants
        columns = {"rsID": v.id, "chr_name": v.chrom, "chr_position": v.pos}
        return pd.DataFrame(columns).assign(
            effect_allele=np.where(on_ref, v.ref, v.alt),
            other_allele=np.where(on_ref, v.alt, v.ref),
            effect_weight=self.weight,
            allelefrequency_effect=np.where(on_ref, 1 - self.frequency, self.frequency),
        )

    def fasta(self, path):
        with path.open("w") as file:
            for chrom, bases in self.sequences.items():
                masked = bases[:1000].lower() + bases[1000:]
                lines = (masked[start : start + 60] for start in range(0, len(bases), 60))
                print(f">chr{chrom} a description", *lines, sep="\n", file=file)
        return path

    def bed(self, path, names, calls, rows=slice(None)):
        variants = [f"{v.chrom} {v.id} {v.pos} {v.alt} {v.ref}" for v in self._each(rows)]
        return write_genotypes(path, [f"0 {name}" for name in names], variants, calls[rows])

    def vcf(self, path, names, records, lengths=True):
        """`records` are lines with spaces between their cells."""
        contigs = "".join(
            f"##contig=<ID=chr{chrom}{f',length={len(bases)}' * lengths}>\n"
            for chrom, bases in self.sequences.items()
        )
        lines = [" ".join(["#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT", *names]), *records, ""]
        path.write_text(HEADER + contigs + "\n".join(lines).replace(" ", "\t"))
        return path

    def full_vcf(self, path, names, calls, rows=slice(None)):
        records = [
            f"chr{v.chrom} {v.pos} {v.id} {v.ref} {v.alt} . PASS . GT "
            + " ".join(map(GENOTYPES.get, row))
            for v, row in zip(self._each(rows), calls[rows], strict=True)
        ]
        return self.vcf(path, names, records)

    def variant_sites(self, path, name, calls, shifted=False, lengths=True):
        """One person's VCF. A missing call is a candidate that DeepVariant could not decide."""
        records = []
        for v, call in zip(self._each(), calls, strict=True):
            pos, ref, alt = self.shifted(v) if shifted else (v.pos, v.ref, v.alt)
            verdict = "PASS" if call > 0 else "RefCall"
            if call:
                cell = f"{GENOTYPES[call]}:25"
                records.append(f"chr{v.chrom} {pos} . {ref} {alt} . {verdict} . GT:DP {cell}")
        return self.vcf(path, [name], records, lengths)

    def gvcf(self, path, name, calls, other="<NON_REF>", shifted=False):
        """One person's gVCF. Missing calls take turns among the ways to write them."""
        records = []
        for chrom, bases in self.sequences.items():

            def block(first, last, cell="0/0:60:30", verdict=".", chrom=chrom, bases=bases):
                place = f"chr{chrom} {first} . {bases[first - 1]} {other} ."
                records.append(f"{place} {verdict} END={last} GT:GQ:MIN_DP {cell}")

            start = 1
            here = (self.variants.chrom == chrom).to_numpy()
            for v, call in zip(self._each(here), calls[here], strict=True):
                if call == 0:
                    continue
                pos, ref, alt = self.shifted(v) if shifted and call > 0 else (v.pos, v.ref, v.alt)
                block(start, pos - 1)
                start = pos + len(ref)
                variant = f"chr{chrom} {pos} . {ref} {alt},{other} ."
                way = v.pos % 6
                if call > 0:
                    records.append(f"{variant} . . GT:DP {GENOTYPES[call]}:30")
                elif way < 3:
                    block(pos, start - 1, ["0/0:0:3", "0/0:1:0", "./.:.:."][way])
                elif way == 3:
                    block(pos, start - 1, verdict="LowQual")
                elif way == 4:
                    records.append(f"{variant} LowQual . GT:DP 0/1:4")
            block(start, len(bases))
        return self.vcf(path, [name], records)

    def consumer(self, path, calls, maker="23andMe", rows=slice(None)):
        titles = {
            "23andMe": "# rsid\tchromosome\tposition\tgenotype",
            "AncestryDNA": "rsid\tchromosome\tposition\tallele1\tallele2",
            "MyHeritage": "RSID,CHROMOSOME,POSITION,RESULT",
        }
        lines = [f"# Raw data of {maker}, on build 37, with the plus strand.", "#", titles[maker]]
        for v, call in zip(self._each(rows), calls[rows], strict=True):
            codes = "ID" if len(v.ref) > len(v.alt) else "DI"
            ref, alt = (v.ref, v.alt) if len(v.ref) == len(v.alt) else codes
            pair = "".join(sorted(alt * call + ref * (2 - call))) if call >= 0 else "--"
            cells = [v.id, v.chrom, str(v.pos)]
            if maker == "AncestryDNA":
                lines.append("\t".join([*cells, *pair.replace("-", "0")]))
            elif maker == "23andMe":
                lines.append("\t".join([*cells, pair]))
            else:
                lines.append(",".join(f'"{cell}"' for cell in [*cells, pair]))
        path.write_text("\r\n".join([*lines, ""]))
        return path

    def shifted(self, v):
        """An indel two bases further along its repeat, and a SNP with a needless base."""
        bases = self.sequences[v.chrom]
        excess = len(v.alt) - len(v.ref)
        if not excess:
            return v.pos, v.ref + bases[v.pos], v.alt + bases[v.pos]
        longer = bases[v.pos + 1 : v.pos + 2 + abs(excess)]
        return (v.pos + 2, longer[0], longer) if excess > 0 else (v.pos + 2, longer, longer[0])

    def _each(self, rows=slice(None)):
        return self.variants[rows].itertuples()


def write_own_genomes(folder):
    """In own/, an indexed FASTA and three people's files of three kinds; and own.weights.tsv."""
    species = Species()
    calls = species.draw(3, 0, missing=0.05)
    own = folder / "own"
    own.mkdir()
    pysam.faidx(str(species.fasta(own / "genome.fa")))
    pysam.tabix_index(str(species.gvcf(own / "a.g.vcf", "a", calls[:, 0])), preset="vcf")
    species.variant_sites(own / "b.vcf", "b", calls[:, 1], shifted=True)
    species.consumer(own / "c.txt", calls[:, 2])
    species.weights().to_csv(folder / "own.weights.tsv", sep="\t", index=False)
