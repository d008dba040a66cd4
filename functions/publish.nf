// Puts a finished run's results in --outdir, in place of the last run's.
// The list in provenance/files.json says which files are ours: no other file is ever deleted.

// `results` are files and folders, named as they should stand; `texts` are further files, by name.
// The `inputs` stay as they are.
def publish(results, texts, outdir, inputs) {
    def listing = outdir.resolve('provenance/files.json')
    def earlier = listing.exists() ? new groovy.json.JsonSlurper().parseText(listing.text) : [:]
    def isInput = inputTest(inputs)
    def ours = earlier.findAll { name, mark ->
        def path = outdir.resolve(name)
        path.normalize().startsWith(outdir) && path.isFile() && fingerprint(path) == mark
    }
    def kept = ours.findAll { name, _mark -> isInput.call(outdir.resolve(name)) }

    // Copying takes long and moving does not, so no partial file ever stands under its real name.
    def incoming = outdir.resolve('.incoming')
    incoming.deleteDir()
    def fresh = [:]
    filesByName(results).each { wanted, source ->
        def name = isInput.call(outdir.resolve(wanted)) ? besideInput(wanted, source, outdir) : wanted
        if (name) {
            incoming.resolve(name).parent.mkdirs()
            source.copyTo(incoming.resolve(name))
            fresh[name] = fingerprint(source)
        }
    }
    texts.each { name, text ->
        incoming.resolve(name).parent.mkdirs()
        incoming.resolve(name).text = text
        fresh[name] = fingerprint(incoming.resolve(name))
    }
    (ours - kept).each { name, _mark -> deleteWithEmptyFolders(outdir.resolve(name), outdir) }
    listing.parent.mkdirs()
    incoming.resolve('files.json').text = groovy.json.JsonOutput.prettyPrint(groovy.json.JsonOutput.toJson(kept + fresh))
    incoming.resolve('files.json').moveTo(listing)
    fresh.each { name, _mark ->
        def target = outdir.resolve(name)
        if (target.exists()) {
            def aside = freeName(target, 'old')
            target.moveTo(aside)
            log.warn("${target.toUriString()} is not as crosspgs wrote it, so it was kept as ${aside.name}")
        }
        target.parent.mkdirs()
        incoming.resolve(name).moveTo(target)
    }
    incoming.deleteDir()
    deleteEarlierTraces(listing.parent)
}

def filesByName(results) {
    def found = [:]
    results.each { result ->
        if (result.isDirectory()) {
            result.eachFileRecurse { path ->
                if (path.isFile()) {
                    found["${result.name}/${result.relativize(path)}".toString()] = path
                }
            }
        }
        else {
            found[result.name] = result
        }
    }
    found.sort()
}

def inputTest(inputs) {
    def real = { path -> path.scheme == 'file' ? path.toRealPath() : path }
    def paths = inputs.collect(real).toSet()
    return { path -> path.exists() && real.call(path) in paths }
}

// Where a result goes whose place an input holds: nowhere, if they are the same.
def besideInput(name, source, outdir) {
    def input = outdir.resolve(name)
    if (java.nio.file.Files.mismatch(source, input) < 0) {
        return null
    }
    def other = name.replaceFirst('(\\.[^/]*)?$', '.new$1')
    log.warn("${input.toUriString()} is an input of this run, so the new one is ${other}")
    other
}

// Enough to notice an edit, without reading gigabytes of GWAS.
def fingerprint(path) {
    def checksum = new java.util.zip.CRC32()
    path.withInputStream { stream -> checksum.update(stream.readNBytes(16 * 1024 * 1024)) }
    "${path.size()}:${checksum.value}".toString()
}

def freeName(path, suffix) {
    (1..10000).findResult { number ->
        def other = path.resolveSibling("${path.name}.${suffix}${number}")
        other.exists() ? null : other
    }
}

def deleteWithEmptyFolders(path, outdir) {
    path.delete()
    if (path.parent != outdir && path.parent.exists() && !path.parent.list()) {
        deleteWithEmptyFolders(path.parent, outdir)
    }
}

// Nextflow names these by the run's start, and writes this run's timeline only after this.
def deleteEarlierTraces(folder) {
    def named = { kind -> folder.list().findAll { name -> name ==~ "${kind}\\.[0-9]{8}-[0-9]{6}(-[0-9]{3})?\\.(tsv|html)" }.sort() }
    (named.call('trace').dropRight(1) + named.call('timeline')).each { name -> folder.resolve(name).delete() }
}
