// Finding and staging files.
// The strict parser fails if a file that several others include has an include of its own.

// The file that `name` means, checked and ready to stage. `place` says who named it.
// A relative name is looked for in `folder`.
def inputFile(name, place, folder = null, isFolder = false) {
    def text = withHome(name)
    def relative = !text.startsWith('/') && !text.contains('://')
    def path = folder && relative ? folder.resolve(text) : file(text, glob: false)
    if (!path.exists()) {
        error("${place}: there is no ${isFolder ? 'folder' : 'file'} ${path.toUriString()}")
    }
    if (path.isDirectory() != isFolder) {
        error("${place}: ${path.toUriString()} is ${isFolder ? 'a file. Name its folder' : 'a folder. Name the file'}.")
    }
    path
}

// The files of a name or glob, with chr2 before chr10. Of a list of names, the first that has any.
// An object store takes ../ for part of a name, so it is resolved here.
def matches(names, parameter, folder) {
    def patterns = [names].flatten().collect { name -> folder ? folder.resolve(name).normalize().toUriString() : withHome(name) }
    def found = patterns.findResult { pattern ->
        def literal = file(pattern, glob: false)
        (literal.isFile() ? [literal] : files(pattern).findAll { path -> path.isFile() }) ?: null
    }
    if (!found) {
        error("--${parameter}: no file matches ${file(patterns.last(), glob: false).toUriString()}")
    }
    found.toSorted { path -> path.toUriString().replaceAll('[0-9]+') { digits -> digits.padLeft(20, '0') } }
}

// The shell leaves a quoted ~ as it is.
def withHome(name) {
    name.toString().replaceFirst('^~(?=/)') { _tilde -> env('HOME') }
}

// Nextflow's launch scripts leave some characters of a path for the shell to interpret, so such
// a file is staged from a hard link, or a copy, under a plain path.
def stageable(path) {
    def unsafe = '[$*?\\[\\]{}#,\\p{Cntrl}]|["\'`\\\\]'
    if (path.scheme != 'file' && path.toUriString() =~ '[$\\p{Cntrl}"\'`\\\\]') {
        error("${path.toUriString()}: the name of a remote file may hold no quote, backslash or dollar sign. Rename it.")
    }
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

// The files of a name or glob that stands in the file `listing`, and is relative to it.
// With no `parameter` to blame, a missing file is left for a step to report.
def filesBeside(name, listing, parameter) {
    def absolute = name.startsWith('/') || name.startsWith('~/') || name.contains('://')
    if (parameter) {
        return matches(name, parameter, absolute ? null : listing.parent)
    }
    [absolute ? file(withHome(name), glob: false) : listing.resolveSibling(name).normalize()].findAll { path -> path.isFile() }
}
