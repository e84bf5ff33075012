package importer

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// An Input is one file, folder or text to read.
type Input struct {
	Name    string // for messages and the Report
	Cluster string // the cluster's name, if neither the Options nor the content give one
	Size    int64  // zero if not known
	Open    func() (io.ReadCloser, error)

	files []folderFile // of a folder, which has no Open
}

// Stream returns the Input that r holds, such as a paste or an upload.
func Stream(name string, r io.Reader) Input {
	return Input{Name: name, Open: func() (io.ReadCloser, error) { return io.NopCloser(r), nil }}
}

// Files returns the Inputs that paths name. "-" stands for stdin.
func Files(paths []string, stdin io.Reader) ([]Input, error) {
	var inputs []Input
	stems := map[string]int{}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		stems[stem(path)]++
	}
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
			inputs = append(inputs, file(path, clusterOf(path, stems[stem(path)] > 1), info.Size()))
			continue
		}
		found, err := folder(path)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, found)
	}
	return inputs, nil
}

var extensions = []string{".json", ".jsonl", ".yaml", ".yml", ".txt", ".md", ".gz", ".tgz", ".tar", ".zip"}

func folder(root string) (Input, error) {
	absolute, err := filepath.Abs(root)
	if err != nil {
		return Input{}, err
	}
	input := Input{Name: root, Cluster: filepath.Base(absolute)}
	if input.files, err = filesBelow(root); err == nil && len(input.files) == 0 {
		err = fmt.Errorf("%s holds no file", root)
	}
	for _, file := range input.files {
		input.Size += file.size
	}
	return input, err
}

func file(path, cluster string, size int64) Input {
	return Input{Name: path, Cluster: cluster, Size: size, Open: func() (io.ReadCloser, error) { return os.Open(path) }}
}

// clusterOf names a cluster after a file. Where the file's name says nothing or
// another has it too, its folder tells them apart.
func clusterOf(path string, shared bool) string {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return stem(path)
	}
	folder := filepath.Base(filepath.Dir(absolute))
	switch {
	case folder == string(filepath.Separator):
		return stem(path)
	case stem(path) == "recording":
		return folder
	case shared:
		return folder + "-" + stem(path)
	}
	return stem(path)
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

// IsFileName reports whether a name ends as those of the files that Podline reads do.
func IsFileName(name string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(name)))
}
