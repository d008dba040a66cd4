// What a run was made with.

// Nextflow hashes a task's script but not the library that it imports, so every task takes this.
def codeDigest() {
    def bin = projectDir.resolve('bin')
    def sources = []
    bin.eachFileRecurse { path ->
        if (path.isFile() && path.parent.name != '__pycache__') {
            sources << "${bin.relativize(path)} ${path.bytes.md5()}"
        }
    }
    sources.sort().join('\n').md5()
}

def runRecord(parameters, inputs, code) {
    def record = [
        version: workflow.manifest.version,
        commit: workflow.commitId,
        code: code,
        nextflow: workflow.nextflow.version.toString(),
        command: workflow.commandLine,
        profile: workflow.profile,
        run_name: workflow.runName,
        started: workflow.start.toString(),
        parameters: parameters,
        inputs: inputs.collect { path -> [path: path.toUriString(), bytes: path.size()] },
    ]
    groovy.json.JsonOutput.prettyPrint(groovy.json.JsonOutput.toJson(record)) + '\n'
}
