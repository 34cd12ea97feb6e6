package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// file is a file or folder on disk, and its name in an archive.
type file struct{ name, path string }

// filesIn lists a folder's content, each folder before its files: Deckhouse makes no parent by itself.
func filesIn(dir string) (files []file) {
	exitOn(fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if name != "." {
			files = append(files, file{name, filepath.Join(dir, name)})
		}
		return err
	}))
	return files
}

func gzipped(content []byte) []byte {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	must(writer.Write(content))
	exitOn(writer.Close())
	return compressed.Bytes()
}

// pack makes a tar that depends only on the files' names, content and executable bits.
func pack(files ...file) []byte {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, f := range files {
		var content []byte
		header := &tar.Header{Typeflag: tar.TypeDir, Name: f.name, Mode: 0o755, ModTime: time.Unix(0, 0)}
		if info := must(os.Stat(f.path)); !info.IsDir() {
			content = readFile(f.path)
			header.Typeflag, header.Size = tar.TypeReg, int64(len(content))
			if info.Mode()&0o100 == 0 {
				header.Mode = 0o644
			}
		}
		exitOn(writer.WriteHeader(header))
		must(writer.Write(content))
	}
	exitOn(writer.Close())
	return archive.Bytes()
}
