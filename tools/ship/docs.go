package main

import (
	"os"
	"path/filepath"
	"regexp"
)

var pageLink = regexp.MustCompile(`\]\(([a-z-]+\.md)`)

// docs lays out the pages that Deckhouse shows. Each one at the top needs a Russian twin, so the manual goes a level down.
func docs(dir string) {
	dir = filepath.Join(dir, "docs")
	manual := filepath.Join(dir, "manual")
	exitOn(os.CopyFS(manual, os.DirFS("docs")))
	for _, page := range []string{"README.md", "README.ru.md"} {
		exitOn(os.Remove(filepath.Join(manual, page)))
		writeFile(dir, page, pageLink.ReplaceAll(readFile("docs/"+page), []byte("](manual/$1")))
	}
	// Deckhouse fills these in from openapi/ and crds/.
	for page, title := range map[string]string{
		"CONFIGURATION.md": "Settings", "CONFIGURATION.ru.md": "Настройки", "CR.md": "Custom resources", "CR.ru.md": "Кастомные ресурсы",
	} {
		writeFile(dir, page, []byte("---\ntitle: "+title+"\n---\n"))
	}
}
