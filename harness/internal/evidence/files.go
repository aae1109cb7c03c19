package evidence

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/mqchaos/mqchaos/harness/internal/project"
)

const (
	// A larger file is taken for data, and is not searched.
	maxSettingsBytes = 256 << 10
	// RabbitMQ's definitions list every queue and binding beside the users.
	maxDefinitionsBytes = 32 << 20
	// maxDirectoryEntries bounds the search of one mount, which may be a whole source tree.
	maxDirectoryEntries = 10_000
)

var (
	settingsName    = regexp.MustCompile(`(?i)\.(xml|properties|password|conf|config|cfg|cnf|ini|env|toml|ya?ml|json)$`)
	definitionsName = regexp.MustCompile(`(?i)(definitions|rabbit)[^/]*\.json$`)
	// These hold other people's files, whose example passwords would be masked in every log.
	dependencyDirectories = []string{".git", "node_modules", "vendor", "site-packages"}
)

// A settingsFile has a name on the host and one in each container, and any may show its format.
type settingsFile struct {
	names []string
	text  string
}

func (f settingsFile) hasName(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(f.names, pattern.MatchString)
}

// PasswordsInFiles finds the passwords in a project's secrets, its configs and the
// files of settings that it mounts, singly or within a directory.
func PasswordsInFiles(model *project.Project) (passwords []string) {
	files := readMountedSettings(model)
	for key, secret := range model.Secrets {
		file := readFileObject(model, key, types.FileObjectConfig(secret))
		if text := strings.TrimSpace(file.text); !strings.Contains(text, "\n") && !harmlessValue.MatchString(text) {
			passwords = append(passwords, text)
		}
		files = append(files, file)
	}
	for key, config := range model.Configs {
		files = append(files, readFileObject(model, key, types.FileObjectConfig(config)))
	}
	jaasUserFiles := findJAASUserFiles(files)
	for _, file := range files {
		passwords = append(passwords, file.findPasswords(jaasUserFiles)...)
	}
	return passwords
}

// readFileObject reads the secret or config of the given key.
func readFileObject(model *project.Project, key string, object types.FileObjectConfig) settingsFile {
	names := []string{key, object.File}
	for _, service := range model.Services {
		for _, reference := range service.Secrets {
			if reference.Source == key {
				names = append(names, reference.Target)
			}
		}
		for _, reference := range service.Configs {
			if reference.Source == key {
				names = append(names, reference.Target)
			}
		}
	}
	if object.File != "" {
		return readSettings(object.File, names)
	}
	return settingsFile{names, cmp.Or(object.Content, model.Environment[object.Environment])}
}

func readMountedSettings(model *project.Project) (files []settingsFile) {
	targetsBySource := map[string][]string{}
	for _, service := range model.Services {
		for _, container := range project.ListContainers(&service) {
			for _, mount := range container.Volumes {
				if mount.Type == types.VolumeTypeBind {
					targetsBySource[mount.Source] = append(targetsBySource[mount.Source], mount.Target)
				}
			}
		}
	}
	for _, copied := range model.Copies { // The mounts of a copied directory have become volumes.
		targetsBySource[copied.Path] = append(targetsBySource[copied.Path], copied.Path)
	}
	for source, targets := range targetsBySource {
		if settingsName.MatchString(source) || slices.ContainsFunc(targets, settingsName.MatchString) {
			files = append(files, readSettings(source, append(targets, source)))
		}
		for _, path := range listSettings(source) {
			files = append(files, readSettings(path, []string{path}))
		}
	}
	return files
}

// listSettings searches breadth first, so that maxDirectoryEntries cuts off only the deepest files.
func listSettings(root string) (paths []string) {
	entryCount := 0
	for queue := []string{root}; len(queue) > 0 && entryCount < maxDirectoryEntries; queue = queue[1:] {
		entries, _ := os.ReadDir(queue[0]) // None if it is a file.
		entryCount += len(entries)
		for _, entry := range entries {
			path := filepath.Join(queue[0], entry.Name())
			switch {
			case entry.IsDir() && !slices.Contains(dependencyDirectories, entry.Name()):
				queue = append(queue, path)
			case settingsName.MatchString(path):
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// readSettings returns no text for what is too large, unreadable or not a regular file.
func readSettings(path string, names []string) settingsFile {
	file := settingsFile{names: names}
	var maxBytes int64 = maxSettingsBytes
	if file.hasName(definitionsName) {
		maxBytes = maxDefinitionsBytes
	}
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() && info.Size() <= maxBytes {
		text, _ := os.ReadFile(path) // Docker may be able to read what we cannot.
		file.text = strings.TrimPrefix(string(text), "\ufeff")
	}
	return file
}
