// Hands each step the parameters that conf/steps.json lists for it, and no others, so that -resume
// keeps it while the others change.

// For every step that takes no file from the user, its `--settings`.
def stepSettings(values, code) {
    stepFields().collectEntries { step, wanted -> [step, json(ownValues(wanted, values) + [code: code])] }
}

// For any other, its `--settings` and the `files` to stage, which those name by their places.
def stepInputs(step, values, files, code) {
    def wanted = stepFields()[step]
    def staged = []
    def places = wanted.files.collectEntries { name ->
        def start = staged.size()
        staged.addAll(files[name])
        [name, (start..<staged.size()).toList()]
    }
    [json(ownValues(wanted, values) + [code: code, staged: places]), staged]
}

def stepFields() {
    new groovy.json.JsonSlurperClassic().parseText(projectDir.resolve('conf/steps.json').text)
}

def ownValues(wanted, values) {
    wanted.everything ? values : values.subMap(wanted['values'])
}

// A value as JSON, quoted as one shell word. Users' text reaches a command in no other way.
def json(value) {
    "'" + groovy.json.JsonOutput.toJson(value).replace("'", '\\u0027') + "'"
}

def readJson(path) {
    new groovy.json.JsonSlurperClassic().parseText(path.getText('UTF-8'))
}

// Gathered files are sorted, so that -resume knows them.
def byName(files) {
    files.flatten().toSorted { path -> path.name }
}

def gathered(files) {
    files.toList().map { all -> byName(all) }
}
