// Puts a finished run's results in --outdir, and moves aside whatever they displace.
// provenance/files.json lists the files of the run that stands there.

// `results` are files and folders, named as they should stand; `texts` are further files, by name.
// `logs` are the names of those that Nextflow writes there itself. The `inputs` stay as they are.
// Returns the folder of the displaced files, if there are any.
def publish(results, texts, outdir, inputs, logs = []) {
    def claim = outdir.resolve("provenance/.writing-${java.util.UUID.randomUUID()}")
    awaitTurn(withFolder(claim))
    // The strict syntax has no `finally`.
    def release = { ->
        outdir.resolve('.incoming').deleteDir()
        claim.delete()
    }
    try {
        outdir.resolve('.incoming').deleteDir()
        def aside = replace(filesByName(results), texts, outdir, inputTest(inputs), logs, claim)
        release.call()
        return aside
    }
    catch (problem) {
        release.call()
        throw problem
    }
}

def replace(sources, texts, outdir, isInput, logs, claim) {
    def listing = 'provenance/files.json'
    def at = { name -> outdir.resolve(name) }
    def recorded = at.call(listing).exists() ? at.call(listing).getText('UTF-8') : null
    def listed = recorded != null ? new groovy.json.JsonSlurper().parseText(recorded).keySet() + listing : []
    def inOutdir = listed.findAll { name -> at.call(name).normalize().startsWith(outdir.normalize()) }
    def earlier = inOutdir.findAll { name -> at.call(name).isFile() } - logs
    def kept = earlier.findAll { name -> isInput.call(at.call(name)) }
    def wanted = sources.collectEntries { name, source ->
        [isInput.call(at.call(name)) && !same(source, at.call(name)) ? besideInput(name, outdir) : name, source]
    }

    // Copying takes long and moving does not, so no partial file ever stands under its real name.
    def incoming = { name -> withFolder(outdir.resolve(".incoming/${name}")) }
    def copied = []
    wanted.each { name, source ->
        claim.text = ''
        if (name.startsWith('provenance/') || !same(source, at.call(name))) {
            source.copyTo(incoming.call(name))
            copied << name
        }
    }
    def names = (wanted.keySet() + texts.keySet() + kept + logs).collectEntries { name -> [name, true] }
    def written = [(listing): groovy.json.JsonOutput.prettyPrint(groovy.json.JsonOutput.toJson(names))] + texts
    written.each { name, text -> incoming.call(name).setText(text, 'UTF-8') }

    def fresh = written.keySet() + copied
    def displaced = (fresh.findAll { name -> at.call(name).exists() } + (earlier - kept - wanted.keySet())).toSet()
    // A run that changed no result needs no second record.
    def onlyRecords = displaced.every { name -> name.startsWith('provenance/') && name in earlier }
    def earlierTime = listed ? at.call(listing).lastModified() : System.currentTimeMillis()
    def aside = onlyRecords ? null : earlierFolder(outdir, earlierTime)
    // The old list goes last and the new one comes first, so that a kill leaves no file unlisted.
    displaced.toSorted { name -> name == listing ? 1 : 0 }.each { name ->
        claim.text = ''
        aside ? at.call(name).moveTo(aside.resolve(name)) : at.call(name).delete()
        deleteIfEmpty(at.call(name).parent, outdir)
    }
    fresh.each { name ->
        claim.text = ''
        incoming.call(name).moveTo(at.call(name))
    }
    aside
}

// Object stores have no locks. So a run leaves a claim, and withdraws it if it sees another.
// A claim is renewed at every file; one that is five minutes old was left by a killed run.
def awaitTurn(claim) {
    (1..Integer.MAX_VALUE).find { attempt ->
        claim.text = ''
        def rival = (namesIn(claim.parent) - claim.name).find { name ->
            name.startsWith('.writing-') && claim.lastModified() - lastRenewed(claim.resolveSibling(name)) < 300_000
        }
        if (rival) {
            claim.delete()
            if (attempt == 10) {
                def stale = claim.resolveSibling(rival).toUriString()
                log.info("Waiting for another run to write its results. If there is none, delete ${stale}")
            }
            Thread.sleep(new Random().nextInt(1000))
        }
        !rival
    }
}

// Nextflow's `list` fails if a file goes while it looks, as another run's claim may.
def namesIn(folder) {
    java.nio.file.Files.newDirectoryStream(folder).withCloseable { paths -> paths.collect { path -> path.name } }
}

def lastRenewed(claim) {
    try {
        return java.nio.file.Files.getLastModifiedTime(claim).toMillis()
    }
    catch (_withdrawn) {
        return 0
    }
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

// The bytes are compared as streams: Files.mismatch asks one file's provider about the other file,
// which Google Cloud Storage answers with an exception if that one is local.
def same(source, target) {
    if (!target.isFile() || source.size() != target.size()) {
        return false
    }
    def blockBytes = 1048576
    java.nio.file.Files.newInputStream(source).withCloseable { one ->
        java.nio.file.Files.newInputStream(target).withCloseable { other ->
            (0..source.size().intdiv(blockBytes)).every { _block ->
                java.util.Arrays.equals(one.readNBytes(blockBytes), other.readNBytes(blockBytes))
            }
        }
    }
}

def inputTest(inputs) {
    def real = { path -> path.scheme == 'file' ? path.toRealPath() : path }
    def paths = inputs.findAll { path -> path.exists() }.collect(real).toSet()
    return { path -> path.exists() && real.call(path) in paths }
}

def besideInput(name, outdir) {
    def other = name.replaceFirst('(\\.[^/]*)?$', '.new$1')
    log.warn("${outdir.resolve(name).toUriString()} is an input of this run, so the new one is ${other}")
    other
}

def earlierFolder(outdir, written) {
    def stamp = new Date(written).format('yyyyMMdd-HHmmss', TimeZone.getTimeZone('UTC'))
    (1..Integer.MAX_VALUE).findResult { number ->
        def folder = outdir.resolve("earlier/${stamp}${number > 1 ? '.' + number : ''}")
        folder.exists() ? null : folder
    }
}

def withFolder(path) {
    java.nio.file.Files.createDirectories(path.parent)
    path
}

def deleteIfEmpty(folder, outdir) {
    if (folder != outdir && folder.exists() && !folder.isLink() && !namesIn(folder)) {
        folder.delete()
        deleteIfEmpty(folder.parent, outdir)
    }
}
