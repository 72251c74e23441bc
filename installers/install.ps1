<#
.SYNOPSIS
Installs or upgrades tempa, tempa-admin and tempa-server on Windows, with PowerShell 5.1 or newer.
.PARAMETER From
The address or folder of the release, or of a mirror. The default is TEMPA_RELEASES_URL.
.PARAMETER System
Installs for every user in Program Files\Tempa, as lock-down packs need.
.PARAMETER NoPath
Leaves the PATH as it is.
#>
[CmdletBinding()]
param([string]$From = $env:TEMPA_RELEASES_URL, [switch]$System, [switch]$NoPath)

# Piped into iex, this block keeps its settings out of the session, and does not run if it is cut short.
& {
    $ErrorActionPreference = 'Stop'
    # Where this copy's releases are. Making a release fills it in.
    $stamped = ''

    # `exit` would close the window of someone who piped this into iex.
    function Stop-Install([string]$Message, [string]$Fix) {
        [Console]::Error.WriteLine("error: $Message`nFix: $Fix")
        throw 'Tempa was not installed.'
    }

    function Test-Trusted([uri]$Address) {
        $Address.Scheme -eq 'https' -or ($Address.Scheme -eq 'http' -and $Address.IsLoopback)
    }

    # Follows redirects itself, because Windows PowerShell would follow one from HTTPS to HTTP.
    function Get-Download([uri]$Address) {
        $handler = [Net.Http.HttpClientHandler]::new()
        $handler.AllowAutoRedirect = $false
        $handler.UseProxy = -not $Address.IsLoopback
        $client = [Net.Http.HttpClient]::new($handler)
        $client.Timeout = [timespan]::FromMinutes(15)
        try {
            foreach ($hop in 1..10) {
                $response = $client.GetAsync($Address).GetAwaiter().GetResult()
                $status = [int]$response.StatusCode
                if ($status -eq 200) { return , $response.Content.ReadAsByteArrayAsync().GetAwaiter().GetResult() }
                if (-not $response.Headers.Location) { throw "the server answered $status" }
                $Address = [uri]::new($Address, $response.Headers.Location)
                if ($Address.Scheme -ne 'https') { throw 'it was redirected to an address that is not https://' }
            }
            throw 'it was redirected too often'
        } finally { $client.Dispose() }
    }

    # Files stay in memory, so nothing can swap one between its check and its use.
    function Get-Bytes([string]$Name) {
        try {
            if ($From -match '^https?://') { return , (Get-Download "$($From.TrimEnd('/'))/$Name") }
            return , [IO.File]::ReadAllBytes([IO.Path]::Combine($From, $Name))
        } catch {
            Stop-Install "cannot get $Name from ${From}: $($_.Exception.GetBaseException().Message)" `
                'check the network, and that -From names a whole release'
        }
    }

    function Get-Lines([string]$Name) { [Text.Encoding]::UTF8.GetString((Get-Bytes $Name)) -split '\r?\n' }

    function Get-VerifiedArchive([string]$Name) {
        $line = @(Get-Lines 'SHA256SUMS') -match "^[0-9a-f]{64} [ *]$([regex]::Escape($Name))$"
        if (-not $line) { Stop-Install "SHA256SUMS does not list $Name" 'if this is a mirror, copy the whole release again' }
        $bytes = Get-Bytes $Name
        $found = [BitConverter]::ToString([Security.Cryptography.SHA256]::Create().ComputeHash($bytes)) -replace '-'
        if ($found -ne $line[0].Substring(0, 64)) {
            Stop-Install "$Name does not match its checksum" "run this again; if it fails again, tell whoever runs $From"
        }
        [IO.Compression.ZipArchive]::new([IO.MemoryStream]::new($bytes))
    }

    # Windows cannot overwrite a running program, but it can move one aside.
    function Install-Files($Archive, [string]$Folder) {
        $mark, $paths = [guid]::NewGuid().ToString('N'), @()
        try {
            foreach ($entry in $Archive.Entries) {
                if ($entry.FullName -notmatch '^(completions/)?[\w-]+(\.\w+)?$') { continue }
                $path = [IO.Path]::GetFullPath([IO.Path]::Combine($Folder, $entry.FullName))
                $null = [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($path))
                $paths += $path
                $draft = [IO.File]::Create("$path.$mark.tempa-new")
                try { $entry.Open().CopyTo($draft) } finally { $draft.Dispose() }
            }
            foreach ($path in $paths) {
                if ([IO.File]::Exists($path)) { [IO.File]::Replace("$path.$mark.tempa-new", $path, "$path.$mark.tempa-old") }
                else { [IO.File]::Move("$path.$mark.tempa-new", $path) }
            }
            $paths
        } catch {
            Stop-Install "cannot write to ${Folder}: $($_.Exception.GetBaseException().Message)" `
                'check its permissions and free room, and run this again'
        } finally {
            # A program that still runs stays until the next upgrade.
            Get-ChildItem -LiteralPath $Folder -Recurse -File -ErrorAction SilentlyContinue |
                Where-Object Name -Match "\.($mark\.tempa-new|tempa-old)$" | Remove-Item -ErrorAction SilentlyContinue
        }
    }

    # Through the registry, since .NET would expand the %VARIABLES% in the other entries for good.
    function Add-ToPath([string]$Folder) {
        if ($System) { $scope, $key = 'Machine', 'HKLM:\SYSTEM\CurrentControlSet\Control\Session Manager\Environment' }
        else { $scope, $key = 'User', 'HKCU:\Environment' }
        $entries = @((Get-Item $key).GetValue('Path', '', 'DoNotExpandEnvironmentNames') -split ';' -ne '')
        if (@($entries | ForEach-Object { $_.TrimEnd('\') }) -notcontains $Folder) {
            Set-ItemProperty $key Path (($entries + $Folder) -join ';') -Type ExpandString
            # Setting any variable makes Explorer read them all again.
            [Environment]::SetEnvironmentVariable('TEMPA_INSTALLING', [NullString]::Value, $scope)
        }
        if ($env:Path -split ';' -notcontains $Folder) { $env:Path += ";$Folder" }
    }

    if ($env:OS -ne 'Windows_NT') { Stop-Install 'this script is for Windows' 'run install.sh' }
    if (-not $From) { $From = $stamped }
    if (-not $From) { Stop-Install 'this copy does not know where the release is' 'give its address or folder with -From' }
    if ($From -match '^file://') {
        $From = ([uri]$From).LocalPath
    } elseif ($From -notmatch '^\w+://') {
        $From = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($From)
    } elseif (-not (Test-Trusted ($From -as [uri]))) {
        Stop-Install "$From is not an https:// address" 'use https://, or copy the release to a folder and name that'
    }

    # Intune starts a 32-bit PowerShell, in which only the W6432 variables tell the truth.
    $processor = @($env:PROCESSOR_ARCHITEW6432, $env:PROCESSOR_ARCHITECTURE | Where-Object { $_ })[0]
    $target = @{ AMD64 = 'x86_64'; ARM64 = 'aarch64' }["$processor"]
    if (-not $target) { Stop-Install "there is no release for $processor processors" 'build Tempa with cargo' }
    $folder = [IO.Path]::Combine($env:LOCALAPPDATA, 'Programs', 'Tempa')
    if ($System) {
        $user = [Security.Principal.WindowsPrincipal][Security.Principal.WindowsIdentity]::GetCurrent()
        if (-not $user.IsInRole([Security.Principal.WindowsBuiltInRole]::Administrator)) {
            Stop-Install 'only an administrator can install with -System' 'run this in an elevated PowerShell'
        }
        $folder = [IO.Path]::Combine($env:ProgramW6432, 'Tempa')
    }

    Add-Type -AssemblyName System.Net.Http, System.IO.Compression
    # Zero leaves the choice to Windows. An older .NET has a list instead, which lacks TLS 1.2.
    if ([Net.ServicePointManager]::SecurityProtocol -ne 0) {
        [Net.ServicePointManager]::SecurityProtocol = [Net.ServicePointManager]::SecurityProtocol -bor 3072
    }
    $version = @(Get-Lines 'VERSION')[0]
    if ($version -notmatch '^\d+\.\d+\.\d+[0-9A-Za-z.+-]*$') {
        Stop-Install "$From/VERSION holds no version" 'check that -From names a release, and that no sign-in page answers for it'
    }
    $installed = @(Install-Files (Get-VerifiedArchive "tempa-$version-$target-pc-windows-msvc.zip") $folder)
    if ($System) {
        # Packs want Administrators as the owner, and a policy can make it the person who installed.
        foreach ($path in $installed + $folder) {
            $null = & "$env:SystemRoot\System32\icacls.exe" $path /setowner '*S-1-5-32-544'
            if ($LASTEXITCODE) { Stop-Install "cannot give $path to Administrators" 'remove it, and run this again' }
        }
    }
    if (-not $NoPath) { Add-ToPath $folder }
    "Installed Tempa $version in $folder."
}
