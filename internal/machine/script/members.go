package script

// Members returns, for each use of a name in src's code, the members that are then read of it and
// are written out: [a b-c] for name.a["b-c"][d]. To import the name is no use, unless that renames it.
func Members(src Source, name string) (uses [][]string) {
	for _, fileName := range src.names() {
		if !isCode(fileName) {
			continue
		}
		f := scan(fileName, src.Files[fileName])
		importing := false
		for i, t := range f.code {
			switch {
			case t.text == "{" || t.text == "}":
				importing = t.text == "{" && f.at(i-1).text == "import"
			case t.text == name && (!importing || f.at(i+1).text == "as"):
				uses = append(uses, f.members(i+1))
			}
		}
	}
	return uses
}

// members reads the chain of members that starts at token i.
func (f file) members(i int) (chain []string) {
	for {
		next := f.at(i + 1)
		quotedName, isQuoted := next.literal()
		switch {
		case f.at(i).text == "." && next.kind == word:
			chain = append(chain, next.text)
			i += 2
		case f.at(i).text == "[" && isQuoted && f.at(i+2).text == "]":
			chain = append(chain, quotedName)
			i += 3
		default:
			return chain
		}
	}
}
