// Finds the files that the parameters name.
include { inputFile } from '../modules/functions'
include { genotypeSpellings ; sidecars } from './genotypes'
include { parameterRules } from './parameters'

// The parameters that name files, with their rules.
def fileRules() {
    parameterRules().findAll { _name, rule -> rule.format?.startsWith('file-path') }
}

// Each file parameter's files, as a list, and the `sidecars` of each genotype file.
// Names that start with "toy:" are looked for in the `folder` of toy data.
def findInputs(names, folder = null) {
    def rules = fileRules()
    def found = names.collectEntries { parameter, typed ->
        def name = typed?.replaceFirst('^toy:', '')
        def many = rules[parameter].format == 'file-path-pattern'
        [parameter, !name || name in rules[parameter].words ? [] : many ? matches(name, parameter, folder) : [inputFile(name, "--${parameter}", folder)]]
    }
    found.containsKey('genotypes') ? found + [sidecars: found.genotypes.collect { path -> sidecars(path, found.sample ?: []) }] : found
}

// The files of a name or glob, with chr2 before chr10.
def matches(name, parameter, folder) {
    def pattern = folder ? "${folder.toUriString()}/${name}" : name.replaceFirst('^~(?=/)') { _tilde -> env('HOME') }
    def spellings = parameter == 'genotypes' ? genotypeSpellings(pattern) : [pattern]
    def found = spellings.findResult { spelling ->
        def literal = file(spelling, glob: false)
        (literal.isFile() ? [literal] : files(spelling).findAll { path -> path.isFile() }) ?: null
    }
    if (!found) {
        error("--${parameter}: no file matches ${file(pattern, glob: false).toUriString()}")
    }
    found.toSorted { path -> path.toUriString().replaceAll('[0-9]+') { digits -> digits.padLeft(20, '0') } }
}
