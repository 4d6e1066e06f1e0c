name: Apps

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  app:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-14, windows-2022]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    env:
      SAMOVAR_BUILD_CACHE: ${{ github.workspace }}/build/llama
      CMAKE_GENERATOR: Ninja
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/cache@v4
        with:
          path: build/llama
          key: llama-${{ matrix.os }}-${{ hashFiles('engine/llama_cpp/*') }}

      - name: Get Vulkan and the libraries of Qt
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y glslc libvulkan-dev spirv-headers
          PYTHONPATH=scripts python -c "import qt_libraries; qt_libraries.install()"
      - uses: ilammy/msvc-dev-cmd@v1
        if: runner.os == 'Windows'
      - name: Get Vulkan and Inno Setup
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          choco install --yes --no-progress vulkan-sdk innosetup
          $sdk = (Get-ChildItem C:\VulkanSDK | Select-Object -Last 1).FullName
          "VULKAN_SDK=$sdk" >> $env:GITHUB_ENV

      - name: Build
        shell: pwsh # Git's bash would put its own link.exe before MSVC's
        run: python packaging/make.py

      - name: Install, chat and resume on Linux
        if: runner.os == 'Linux'
        run: |
          sudo apt-get install -y ./dist/*.deb
          test -f /usr/lib/samovar/_internal/samovar/backends/vulkan/libggml-vulkan.so
          build/packaging/venv/bin/python packaging/smoke.py samovar
      - name: Install, chat and resume on macOS
        if: runner.os == 'macOS'
        run: |
          hdiutil attach dist/*.dmg -mountpoint /Volumes/Samovar
          cp -R /Volumes/Samovar/Samovar.app /Applications
          test -n "$(find /Applications/Samovar.app -name 'libggml-metal*')"
          build/packaging/venv/bin/python packaging/smoke.py /Applications/Samovar.app/Contents/MacOS/samovar
      - name: Install, chat and resume on Windows
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          Start-Process -Wait (Get-Item dist\*-setup.exe) '/VERYSILENT', '/DIR=C:\Samovar'
          Get-Item C:\Samovar\_internal\samovar\backends\vulkan\ggml-vulkan.dll
          build\packaging\venv\Scripts\python packaging\smoke.py C:\Samovar\samovar-cli.exe

      - uses: actions/upload-artifact@v4
        with:
          name: samovar-${{ matrix.os }}
          path: dist/*
