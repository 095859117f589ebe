package spec

// configTools reads the outside tools of lapwing.yaml.
func (s *Spec) configTools(v value) error { return v.errorf("tools are not supported") }
