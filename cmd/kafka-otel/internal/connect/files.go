package connect

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// These are in MiB. Each is far above any file of its kind, and ends the reading of a device.
const (
	largestFile      = 16
	largestSmallFile = 1
)

// files is what the settings have named, by path, with the content that it had. That is nil for a file that cannot be read.
// A time or a size would miss a renewal: Kubernetes swaps a link, and cp -p keeps the time.
type files map[string][]byte

// read returns a file, or all the files of a directory in a row.
func (f files) read(path string) (content []byte, err error) {
	if known := f[path]; known != nil {
		return known, nil // Both stores may be one file, and must not be two versions of it.
	}
	f[path], err = readAll(path)
	return f[path], err
}

func readAll(path string) ([]byte, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return readLimited(path)
	}
	entries, err := os.ReadDir(path)
	var all []byte
	for _, entry := range entries {
		if name := filepath.Join(path, entry.Name()); !isPipe(name) {
			content, _ := readLimited(name) // It may hold other things too.
			all = append(append(all, content...), '\n')
		}
	}
	return all, err
}

func readLimited(path string) ([]byte, error) { return readUpTo(path, largestFile) }

// ReadSmallFile is for a file of a few lines. Its errors leave out the path, which may be a password that was typed in the wrong place.
func ReadSmallFile(path string) ([]byte, error) {
	content, err := readUpTo(path, largestSmallFile)
	return content, withoutPath(err)
}

func readUpTo(path string, mebibytes int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, int64(mebibytes)<<20+1))
	if len(content) > mebibytes<<20 {
		err = fmt.Errorf("it has more than %d MiB", mebibytes)
	}
	if err != nil {
		return nil, err
	}
	return content, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// isPipe is true of all that can be read only once, such as the shell's <(command).
func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && !info.Mode().IsRegular()
}

// again returns the same files as they are now.
func (f files) again() (now files, changed bool) {
	now = files{}
	for path, before := range f {
		if isPipe(path) {
			now[path] = before
		} else if content, _ := now.read(path); !bytes.Equal(content, before) { // Whoever needs it gets the error.
			changed = true
		}
	}
	return now, changed
}

func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
