// Finds the files that the parameters name.
include { inputFile ; matches } from './files'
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
        if (!name || name in rules[parameter].words) {
            return [parameter, []]
        }
        def spellings = parameter == 'genotypes' ? genotypeSpellings(name) : name
        [parameter, many ? matches(spellings, parameter, folder) : [inputFile(name, "--${parameter}", folder, rules[parameter].folder as boolean)]]
    }
    found.containsKey('genotypes') ? found + [sidecars: found.genotypes.collect { path -> sidecars(path, found.sample ?: []) }] : found
}
