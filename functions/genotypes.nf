// The formats of --genotypes, and the files that go with each.
include { inputFile } from './files'

def genotypeFormats() {
    ['bed', 'pgen', 'bgen', 'vcf', 'vcf.gz', 'vcf.bgz', 'bcf']
}

def formatOf(path) {
    genotypeFormats().find { format -> path.name.endsWith(".${format}") }?.replaceFirst('vcf.*|bcf', 'vcf')
}

// What a name may stand for, best first. As in PLINK, a fileset may go by its prefix.
def genotypeSpellings(name) {
    def by_sidecar = name.replaceFirst('\\.(bim|fam)$', '.bed').replaceFirst('\\.(pvar(\\.zst)?|psam)$', '.pgen').replaceFirst('\\.sample$', '.bgen')
    def complete = genotypeFormats().any { format -> by_sidecar.endsWith(".${format}") }
    (complete ? [by_sidecar] : genotypeFormats().collect { format -> "${name}.${format}".toString() }) + [name]
}

// The files that list a genotype file's variants and people. A .bgen has only its .sample, if any.
def sidecars(genotypes, sample) {
    if (genotypes.extension == 'bed') {
        return [beside(genotypes, ['bim']), beside(genotypes, ['fam'])]
    }
    if (genotypes.extension == 'pgen') {
        return [beside(genotypes, ['pvar', 'pvar.zst', 'bim']), beside(genotypes, ['psam', 'fam'])]
    }
    if (formatOf(genotypes) == 'vcf') {
        return []
    }
    if (genotypes.extension != 'bgen') {
        error("--genotypes: ${genotypes.name} is none of .${genotypeFormats().join(', .')}. Convert it with plink2 --make-pgen.")
    }
    def own = genotypes.resolveSibling("${genotypes.baseName}.sample")
    own.exists() ? [own] : sample
}

def beside(genotypes, extensions) {
    def names = extensions.collect { extension -> "${genotypes.baseName}.${extension}".toString() }
    def name = names.find { one -> genotypes.resolveSibling(one).exists() } ?: names.first()
    inputFile(name, "--genotypes needs a .${extensions.first()} beside ${genotypes.name}", genotypes.parent)
}
