// A file system provider for store://bucket/key, kept in a local folder. Like Google Cloud Storage
// it refuses another provider's paths, and like S3 it takes ".." for part of a key.

import java.lang.reflect.InvocationHandler
import java.lang.reflect.Proxy
import java.nio.channels.SeekableByteChannel
import java.nio.file.*
import java.nio.file.attribute.*
import java.nio.file.spi.FileSystemProvider

class ObjectStore extends FileSystemProvider {
    static Path folder
    final Map<Path, Path> keys = Collections.synchronizedMap(new IdentityHashMap())
    final FileSystem system = [
        provider: { -> this },
        getSeparator: { -> '/' },
        getPath: { String first, String[] more -> wrap(Paths.get(first, more)) },
        getPathMatcher: { String pattern ->
            def matcher = FileSystems.default.getPathMatcher(pattern)
            return { Path path -> matcher.matches(key(path)) } as PathMatcher
        },
    ] as FileSystem

    static void install(Path where) {
        folder = where
        nextflow.file.FileHelper.providersMap['store'] = new ObjectStore()
    }

    // A path of the store does to its key what a local path would do to itself.
    Path wrap(Path name) {
        InvocationHandler handler = { self, method, arguments ->
            if (method.name == 'getFileSystem') return system
            if (method.name == 'toUri') return new URI("store:/${name}")
            if (method.name == 'toFile') throw new UnsupportedOperationException()
            if (method.name == 'iterator') return name.collect { part -> wrap(part) }.iterator()
            if (method.name == 'equals') return keys[arguments[0]] == name
            def result = method.invoke(name, arguments?.collect { it instanceof Path ? key(it) : it } as Object[])
            result instanceof Path ? wrap(result) : result
        }
        Path path = Proxy.newProxyInstance(ObjectStore.classLoader, [Path] as Class[], handler)
        keys[path] = name
        path
    }

    Path key(Path path) {
        if (!keys.containsKey(path)) throw new ProviderMismatchException("not in the store: ${path}")
        keys[path]
    }

    Path local(Path path) { Paths.get(folder.toString() + key(path).toString().replace('..', 'dotdot')) }

    String getScheme() { 'store' }
    FileSystem getFileSystem(URI uri) { system }
    FileSystem newFileSystem(URI uri, Map<String, ?> settings) { system }
    Path getPath(URI uri) { wrap(Paths.get('/', uri.authority ?: '', uri.path)) }
    boolean isSameFile(Path one, Path other) { key(one) == key(other) }
    boolean isHidden(Path path) { false }
    FileStore getFileStore(Path path) { throw new UnsupportedOperationException() }
    void delete(Path path) { Files.delete(local(path)) }
    void copy(Path from, Path to, CopyOption... options) { Files.copy(local(from), local(to), options) }
    void move(Path from, Path to, CopyOption... options) { Files.move(local(from), local(to), options) }
    void createDirectory(Path path, FileAttribute<?>... attributes) { Files.createDirectory(local(path)) }
    void checkAccess(Path path, AccessMode... modes) { FileSystems.default.provider().checkAccess(local(path), modes) }
    void setAttribute(Path path, String name, Object value, LinkOption... options) { Files.setAttribute(local(path), name, value) }
    Map<String, Object> readAttributes(Path path, String names, LinkOption... options) { Files.readAttributes(local(path), names) }
    BasicFileAttributes readAttributes(Path path, Class type, LinkOption... options) { Files.readAttributes(local(path), type) }
    FileAttributeView getFileAttributeView(Path path, Class type, LinkOption... options) { Files.getFileAttributeView(local(path), type) }

    SeekableByteChannel newByteChannel(Path path, Set<? extends OpenOption> options, FileAttribute<?>... attributes) {
        Files.newByteChannel(local(path), options)
    }

    DirectoryStream<Path> newDirectoryStream(Path path, DirectoryStream.Filter<? super Path> filter) {
        def names = Files.list(local(path)).withCloseable { entries -> entries.toList()*.fileName }
        def children = names.collect { name -> wrap(key(path).resolve(name)) }.findAll { filter.accept(it) }
        [iterator: { -> children.iterator() }, close: { -> }] as DirectoryStream
    }
}
