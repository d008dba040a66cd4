// The two tasks that run before Python has planned any, and what CONFIGURE must know of the user's disk.
include { inFull ; matches ; stageable } from './files'
include { parameterRules } from './parameters'
include { json } from './tasks'

// The task of SIMULATE if a file's name starts with "toy:", and otherwise none.
def simulating(typed, code) {
    def job = [step: 'SIMULATE', keys: [:], values: [code: code]]
    def wanted = fileNames(typed).values().any { name -> name.startsWith('toy:') }
    wanted ? [['whole run', [:], json([jobs: [job], files: []]), []]] : []
}

// The task of CONFIGURE. `toy` is what SIMULATE has made, if it ran: one folder.
def configuring(typed, toy, code) {
    if (nextflow.Global.session.aborted) {
        return []
    }
    def rules = parameterRules()
    def searches = fileNames(typed).collectEntries { parameter, name ->
        def folder = name.startsWith('toy:') ? toy[0].files[0].path : null
        [parameter, [lookFor(name.replaceFirst('^toy:', ''), rules[parameter], folder)]]
    }
    def versions = [crosspgs: workflow.manifest.version, nextflow: workflow.nextflow.version.toString()]
    def values = [typed: typed, searches: searches, versions: versions, code: code]
    def job = [step: 'CONFIGURE', keys: [:], values: values, takes: [schema: [kinds: ['schema']]]]
    def schema = stageable(projectDir.resolve('nextflow_schema.json'))
    [['whole run', [:], json([jobs: [job], files: [[kind: 'schema', keys: [:]]]]), [schema]]]
}

def fileNames(typed) {
    def rules = parameterRules()
    typed.findAll { parameter, name -> name && rules[parameter].format?.startsWith('file-path') }
}

// What a name could mean: a `Search` of bin/crosspgs/configuration/inputs.py, which decides what it does mean.
def lookFor(name, rule, folder) {
    def formats = rule.formats?.keySet()?.toList() ?: []
    def suffixes = formats + formats.collectMany { format -> rule.formats[format].values().flatten() }
    def globs = rule.format == 'file-path-pattern'
    def bySuffix = ([''] + formats).collectEntries { suffix -> [suffix, matches(name + suffix, folder, globs)] }
    def beside = bySuffix.values().flatten().collectMany { path ->
        def ending = suffixes.find { suffix -> path.name.endsWith(suffix) }
        ending ? suffixes.collect { suffix -> path.resolveSibling(path.name.dropRight(ending.size()) + suffix) } : []
    }
    [
        place: inFull(name, folder).toUriString(),
        matches: bySuffix.collectEntries { suffix, paths -> [suffix, paths.collect { path -> seen(path) }] },
        beside: beside.toSet().findAll { path -> path.isFile() }.toSorted().collect { path -> seen(path) },
    ]
}

def seen(path) {
    [
        path: path.toUriString(),
        name: path.isDirectory() ? path.name : stageable(path).name,
        bytes: path.size(),
        is_folder: path.isDirectory(),
        parent: path.parent?.toUriString(),
    ]
}
