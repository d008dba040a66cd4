// A value as JSON, quoted as one shell word. Users' text reaches a command in no other way.
def json(value) {
    "'" + groovy.json.JsonOutput.toJson(value).replace("'", '\\u0027') + "'"
}

// The file that `name` means, checked and ready to stage. `place` says who named it.
// A relative name is looked for in `folder`.
def inputFile(name, place, folder = null) {
    def text = name.toString().replaceFirst('^~/', java.util.regex.Matcher.quoteReplacement("${env('HOME')}/"))
    def relative = !text.startsWith('/') && !text.contains('://')
    def path = folder && relative ? folder.resolve(text) : file(text, glob: false)
    if (!path.exists()) {
        error("${place}: there is no file ${path.toUriString()}")
    }
    if (path.isDirectory()) {
        error("${place}: ${path.toUriString()} is a folder. Name the file.")
    }
    path
}

// Nextflow's launch scripts leave some characters of a path for the shell to interpret, so such
// a file is staged from a hard link, or a copy, under a plain path.
def stageable(path) {
    def unsafe = '[$*?\\[\\]{}#,\\p{Cntrl}]|["\'`\\\\]'
    if (path.scheme != 'file' || !("${path.toRealPath()}${path.name}" =~ unsafe)) {
        return path
    }
    def version = "${path.toRealPath()} ${path.size()} ${path.lastModified()}".md5()
    def plain = workflow.workDir.resolve("inputs/${version}/${path.name.replaceAll(unsafe, '_')}")
    if (!plain.exists()) {
        def partial = plain.resolveSibling("${java.util.UUID.randomUUID()}")
        plain.parent.mkdirs()
        try {
            path.toRealPath().mklink(partial, hard: true)
        }
        catch (_otherDisk) {
            path.toRealPath().copyTo(partial)
        }
        partial.moveTo(plain)
    }
    plain
}

// Gathered files are sorted, so that -resume knows them.
def byName(files) {
    files.toSorted { path -> path.name }
}

def gathered(files) {
    files.flatten().collect().map { all -> byName(all) }
}
