<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>chat.samovar.Samovar</id>
  <name>Samovar</name>
  <summary>Chat with language models on your own computer</summary>
  <metadata_license>MIT</metadata_license>
  <project_license>MIT</project_license>
  <description>
    <p>
      Samovar keeps what the model has read on disk beside each transcript, so a reopened chat
      answers at once. It runs GGUF models on the CPU or a GPU, and nothing leaves the computer
      unless you ask for it.
    </p>
  </description>
  <launchable type="desktop-id">samovar.desktop</launchable>
  <provides>
    <binary>samovar</binary>
    <mediatype>application/x-gguf</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
