local markers = { 'warplens.toml', '.git' }
local python_signs = { '__global__', 'numba', 'triton' }

--- Most Python and TOML files have nothing to do with kernels. Any C++ file may be a header that one includes.
---@param buffer integer
---@return boolean
local function is_relevant(buffer)
  local filetype = vim.bo[buffer].filetype
  if filetype == 'toml' then
    return vim.fs.basename(vim.api.nvim_buf_get_name(buffer)) == 'warplens.toml'
  end
  return filetype ~= 'python'
    or vim.iter(vim.api.nvim_buf_get_lines(buffer, 0, -1, false)):any(function(line)
      return vim.iter(python_signs):any(function(sign)
        return line:find(sign, 1, true) ~= nil
      end)
    end)
end

---@type vim.lsp.Config
return {
  cmd = { 'warplens', 'lsp' },
  filetypes = { 'cuda', 'cpp', 'ptx', 'wgsl', 'asm', 'python', 'toml' },
  root_dir = function(buffer, attach)
    local function try()
      if is_relevant(buffer) then
        attach(vim.fs.root(buffer, markers))
        return true
      end
    end
    if not try() then
      -- A callback that returns true is removed.
      vim.api.nvim_create_autocmd('BufWritePost', { buffer = buffer, callback = try })
    end
  end,
}
