package importer

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// An Input is one file or text to read.
type Input struct {
	Name    string // for messages and the Report
	Cluster string // the cluster's name, if neither the Options nor the content give one
	Size    int64  // zero if not known
	Open    func() (io.ReadCloser, error)
}

// Stream returns the Input that r holds, such as a paste or an upload.
func Stream(name string, r io.Reader) Input {
	return Input{Name: name, Open: func() (io.ReadCloser, error) { return io.NopCloser(r), nil }}
}

// Files returns the Inputs that paths name. A folder stands for the files
// below it, and "-" for stdin.
func Files(paths []string, stdin io.Reader) ([]Input, error) {
	var inputs []Input
	for _, path := range paths {
		if path == "-" {
			inputs = append(inputs, Stream("standard input", stdin))
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			inputs = append(inputs, file(path, stem(path), info.Size()))
			continue
		}
		found, err := folder(path)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, found...)
	}
	return inputs, nil
}

var extensions = []string{".json", ".jsonl", ".yaml", ".yml", ".txt", ".md", ".gz"}

func folder(root string) ([]Input, error) {
	absolute, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	var inputs []Input
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case entry.Name() == "logs.txt": // containers' logs, in a cluster-info dump
			return nil
		case !entry.Type().IsRegular() || !slices.Contains(extensions, filepath.Ext(path)):
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		inputs = append(inputs, file(filepath.Join(root, path), filepath.Base(absolute), info.Size()))
		return nil
	})
	if err == nil && len(inputs) == 0 {
		err = fmt.Errorf("%s holds no file that ends in %s", root, strings.Join(extensions, ", "))
	}
	return inputs, err
}

func file(path, cluster string, size int64) Input {
	return Input{Name: path, Cluster: cluster, Size: size, Open: func() (io.ReadCloser, error) { return os.Open(path) }}
}

// stem returns a file's name without its extensions.
func stem(path string) string {
	name := strings.TrimSuffix(filepath.Base(path), ".gz")
	return strings.TrimSuffix(name, filepath.Ext(name))
}

func totalSize(inputs []Input) int64 {
	var total int64
	for _, input := range inputs {
		if input.Size == 0 && input.Cluster == "" {
			return 0
		}
		total += input.Size
	}
	return total
}
