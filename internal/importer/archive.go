package importer

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"os"
	"path/filepath"
	"strings"
)

// This file lists the members of a folder or an archive. Nothing is unpacked to disk, and no link is followed.

// archiveMarks are the bytes by which each kind of archive is known, and where they stand.
var archiveMarks = []struct {
	name, mark string
	offset     int
}{
	{"tar", "ustar", 257}, {"zip", "PK\x03\x04", 0}, {"zip", "PK\x05\x06", 0},
	{"xz", "\xfd7zXZ\x00", 0}, {"zstd", "\x28\xb5\x2f\xfd", 0}, {"bzip2", "1AY&SY", 4}, {"7z", "7z\xbc\xaf\x27\x1c", 0}, {"rar", "Rar!\x1a\x07", 0},
}

// archiveIn returns the kind of archive that content is, or "".
func archiveIn(content *bufio.Reader) string {
	head, _ := content.Peek(512) // an error comes again when it is read
	for _, kind := range archiveMarks {
		if bytes.HasPrefix(head[min(kind.offset, len(head)):], []byte(kind.mark)) && (kind.name != "tar" || bytes.IndexByte(head, 0) >= 0) {
			return kind.name
		}
	}
	return ""
}

func (r *reader) readArchive(input Input, kind string, file io.Reader, content io.Reader) error {
	switch kind {
	case "tar":
		return r.readBundle(input, r.tarMembers(content), false)
	case "zip":
		archive, err := r.openZip(input, file, content)
		if err != nil {
			return err
		}
		return r.readBundle(input, r.zipMembers(archive), false)
	}
	return fmt.Errorf("this is compressed with %s, and Podline reads .tar, .tar.gz and .zip; unpack it, and give the folder", kind)
}

func (r *reader) tarMembers(content io.Reader) iter.Seq2[member, error] {
	return func(yield func(member, error) bool) {
		archive := tar.NewReader(content)
		for count := 0; ; count++ {
			header, err := archive.Next()
			switch {
			case errors.Is(err, io.EOF):
				return
			case count == MaxBundleFiles:
				err = errTooManyFiles
			case err == nil:
				err = r.affordExpanded(header.Size)
			}
			if err != nil {
				yield(member{}, err)
				return
			}
			before := r.expanded
			open := func() (io.ReadCloser, error) { return io.NopCloser(archive), nil }
			if header.Typeflag == tar.TypeReg && header.Size > 0 && !yield(member{path: strings.TrimPrefix(header.Name, "./"), open: open}, nil) {
				return
			}
			r.expanded = max(r.expanded, before+header.Size) // what was not read is decompressed all the same
		}
	}
}

// openZip holds the archive in memory only if it comes through a pipe, since its index is at its end.
func (r *reader) openZip(input Input, file, content io.Reader) (*zip.Reader, error) {
	stored, canSeek := file.(io.ReaderAt)
	size := input.Size
	if !canSeek || size == 0 {
		whole, err := readAtMost(content, MaxPasteBytes)
		if err != nil {
			return nil, err
		}
		stored, size = strings.NewReader(whole), int64(len(whole))
	}
	const mostIndexBytes = 24 << 20
	limited := &limitedReaderAt{stored, mostIndexBytes}
	archive, err := zip.NewReader(limited, size)
	switch {
	case errors.Is(err, ErrTooLarge), err == nil && len(archive.File) > MaxBundleFiles:
		return nil, errTooManyFiles
	case err != nil:
		return nil, fmt.Errorf("the archive is cut short or damaged: %w", err)
	}
	limited.left = math.MaxInt64
	var total int64
	for _, file := range archive.File {
		total += int64(min(file.UncompressedSize64, MaxBundleBytes+1)) // zip fails a file that is longer than it says
	}
	return archive, r.affordExpanded(total)
}

// A limitedReaderAt fails once so many bytes have been read. It keeps zip from building an index of millions of files.
type limitedReaderAt struct {
	io.ReaderAt
	left int64
}

func (l *limitedReaderAt) ReadAt(p []byte, offset int64) (int, error) {
	if l.left -= int64(len(p)); l.left < 0 {
		return 0, ErrTooLarge
	}
	return l.ReaderAt.ReadAt(p, offset)
}

func (r *reader) zipMembers(archive *zip.Reader) iter.Seq2[member, error] {
	return func(yield func(member, error) bool) {
		for _, file := range archive.File {
			name := strings.ReplaceAll(file.Name, `\`, "/") // as Windows writes them
			if file.Mode().IsRegular() && file.UncompressedSize64 > 0 && !yield(member{path: name, open: file.Open}, nil) {
				return
			}
			r.countStored(int64(file.CompressedSize64))
		}
	}
}

// A folderFile is a member that has yet to be read.
type folderFile struct {
	path string
	size int64
	err  error // why it, or a folder, cannot be listed
}

func filesBelow(root string) ([]folderFile, error) {
	var files []folderFile
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		switch {
		case len(files) == MaxBundleFiles:
			return fmt.Errorf("%s: %w", root, errTooManyFiles)
		case err != nil && path == ".":
			return err
		case err != nil:
			files = append(files, folderFile{path: path, err: err})
		case entry.IsDir() && isHidden(path):
			return fs.SkipDir
		case entry.Type().IsRegular():
			files = append(files, folderFile{path: path, size: info.Size()})
		}
		return nil
	})
	return files, err
}

func (r *reader) folderMembers(input Input) iter.Seq2[member, error] {
	return func(yield func(member, error) bool) {
		for _, file := range input.files {
			path := filepath.Join(input.Name, file.path)
			m := member{path: file.path, open: func() (io.ReadCloser, error) { return os.Open(path) }}
			if stem(path) == "recording" {
				m.cluster = clusterOf(path, false)
			}
			if !yield(m, file.err) {
				return
			}
			r.countStored(file.size)
		}
	}
}
