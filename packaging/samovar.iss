; Inno Setup's recipe. make.py defines Version and Frozen. Chats are in the user's data folder,
; which nothing here touches.
[Setup]
AppId=chat.samovar.Samovar
AppName=Samovar
AppVersion={#Version}
DefaultDirName={autopf}\Samovar
PrivilegesRequired=lowest
DisableProgramGroupPage=yes
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
ChangesAssociations=yes
SolidCompression=yes
UninstallDisplayIcon={app}\samovar.exe

[InstallDelete]
; An upgrade must not leave an old back end for ggml to find.
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "{#Frozen}\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Icons]
Name: "{autoprograms}\Samovar"; Filename: "{app}\samovar.exe"

[Registry]
Root: HKA; Subkey: "Software\Classes\.gguf\OpenWithProgids"; ValueType: string; ValueName: "Samovar.Model"; ValueData: ""; Flags: uninsdeletevalue
Root: HKA; Subkey: "Software\Classes\Samovar.Model"; ValueType: string; ValueData: "GGUF model"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\Samovar.Model\shell\open\command"; ValueType: string; ValueData: """{app}\samovar.exe"" --model ""%1"""

[Run]
Filename: "{app}\samovar.exe"; Description: "Start Samovar"; Flags: postinstall nowait skipifsilent
