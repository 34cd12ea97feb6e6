package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// file is a file or folder on disk, and its name in an archive.
type file struct{ name, path string }

// filesIn lists a folder's content, each folder before its files: Deckhouse makes no parent by itself.
func filesIn(dir string) (files []file, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if name != "." {
			files = append(files, file{name, filepath.Join(dir, name)})
		}
		return err
	})
	return files, err
}

// pack makes a tar that depends only on the files' names, content and executable bits.
func pack(files ...file) ([]byte, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, f := range files {
		info, err := os.Stat(f.path)
		if err != nil {
			return nil, err
		}
		var content []byte
		header := &tar.Header{Typeflag: tar.TypeDir, Name: f.name, Mode: 0o755, ModTime: time.Unix(0, 0)}
		if !info.IsDir() {
			if content, err = os.ReadFile(f.path); err != nil {
				return nil, err
			}
			header.Typeflag, header.Size = tar.TypeReg, int64(len(content))
			if info.Mode()&0o100 == 0 {
				header.Mode = 0o644
			}
		}
		err = writer.WriteHeader(header)
		if _, writeErr := writer.Write(content); err != nil || writeErr != nil {
			return nil, errors.Join(err, writeErr)
		}
	}
	err := writer.Close()
	return archive.Bytes(), err
}
